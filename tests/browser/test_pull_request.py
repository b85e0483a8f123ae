from playwright.sync_api import expect

from support.deciding import Owner, edits
from support.forge import GitHub


def test_a_key_opens_a_pull_request_after_asking_about_the_users_commits(world, request):
    owner = Owner(world)
    with GitHub(world, owner.repo) as forge:
        owner.commit({"diary.txt": "Mine.\n"})
        task = owner.task(edits(1), title="Mend")
        # Only now, so that the dashboard has gh on its PATH.
        board, page = map(request.getfixturevalue, ("board", "page"))
        page.goto(board.url(task))

        page.keyboard.press("g")
        page.get_by_role("button", name="Push").click()
        expect(page.locator(".refusal")).to_contain_text("would also push 1 commit of yours")
        assert forge.branches() == ["main"]
        page.locator("#open-pr").click()
        page.get_by_label("Push anyway").check()
        page.get_by_role("button", name="Push").click()

        address = forge.url("pull", 101)
        expect(page.locator("#result a").last).to_have_attribute("href", address)
        assert [pull.head for pull in forge.pulls] == ["bifrost/mend"]
        page.goto(board.url(task))
        expect(page.locator("#decision a")).to_have_text(address)
        expect(page.get_by_role("button", name="Take back")).to_have_count(0)
