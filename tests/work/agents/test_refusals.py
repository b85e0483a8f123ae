"""Each CLI's own words for a limit or a lost sign-in get that reason, and its remedy."""

import pytest

from bifrost.base.config import load_config
from bifrost.work.agents import diagnosis
from bifrost.work.agents.profile import Job, Report
from work.agents.refusals import LIMITS, SIGN_INS


@pytest.mark.parametrize("name", LIMITS)
def test_a_limit_and_a_lost_sign_in_are_told_apart_from_a_failure(name, world):
    world.configure(agents={name: {"profile": name}})
    config, folder = load_config(world.config), world.root
    job = Job(config, config.agents[name], name, folder, folder, "", folder, folder, False)
    expected = {
        **dict.fromkeys(LIMITS[name], "agent_rate_limited"),
        **dict.fromkeys(SIGN_INS[name], "agent_not_signed_in"),
        **dict.fromkeys(
            ("HTTP 529", "503 Service Unavailable", "Overloaded"), "agent_rate_limited"
        ),
        "It broke at cart.py:529": "agent_failed",
        "The model gave up at line 429a": "agent_failed",
    }

    def reason(words):
        return diagnosis.judge(job, 1, Report(error=words), [], folder / "stderr").reason

    assert {words: reason(words) for words in expected} == expected
