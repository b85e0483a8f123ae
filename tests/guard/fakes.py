"""Secrets made when the tests run, so that no file holds anything like a live key."""

import random
import string
import textwrap

ALNUM = string.ascii_letters + string.digits
UPPER = string.ascii_uppercase + "234567"
HEX = "0123456789abcdef"


def noise(length, alphabet=ALNUM, seed=0):
    return "".join(random.Random(f"{length} {seed}").choices(alphabet, k=length))


def pem_lines(count=25):
    return textwrap.wrap(noise(64 * count + 22, ALNUM + "+/") + "==", 64)


def pem(label="RSA PRIVATE KEY", count=25):
    return "\n".join([f"-----BEGIN {label}-----", *pem_lines(count), f"-----END {label}-----"])


def provider_keys(seed=0):
    def some(length, alphabet=ALNUM):
        return noise(length, alphabet, seed)

    url_safe = ALNUM + "-_"
    return {
        "OpenAI": "sk-" + some(48),
        "OpenAI project": "sk-proj-" + some(156, url_safe),
        "Anthropic": "sk-ant-api03-" + some(93, url_safe) + "AA",
        "OpenRouter": "sk-or-v1-" + some(64, HEX),
        "DeepSeek": "sk-" + some(32, HEX),
        "xAI": "xai-" + some(80),
        "Groq": "gsk_" + some(52),
        "Google": "AIza" + some(35, url_safe),
        "Google access": "ya29." + some(120, url_safe),
        "Google client": "GOCSPX-" + some(28, url_safe),
        "Hugging Face": "hf_" + some(34, string.ascii_letters),
        "Replicate": "r8_" + some(37),
        "AWS": "AKIA" + some(16, UPPER),
        "AWS session": "ASIA" + some(16, UPPER),
        "Azure": some(3) + "8Q~" + some(34),
        "DigitalOcean": "dop_v1_" + some(64, HEX),
        "Vault": "hvs." + some(90, url_safe),
        "GitHub": "ghp_" + some(36),
        "GitHub app": "ghs_" + some(36),
        "GitHub fine-grained": "github_pat_" + some(22) + "_" + some(59),
        "GitLab": "glpat-" + some(20, url_safe),
        "npm": "npm_" + some(36),
        "PyPI": "pypi-" + "AgEIcHlwaS5vcmc" + some(120, url_safe),
        "Docker": "dckr_pat_" + some(27, url_safe),
        "Stripe": "sk_" + "live_" + some(24),
        "Stripe restricted": "rk_" + "live_" + some(99),
        "Stripe webhook": "whsec_" + some(32),
        "Square": "EAAA" + some(60, url_safe),
        "Shopify": "shpat_" + some(32, HEX),
        "Slack": "xoxb-" + some(12, string.digits) + "-" + some(24),
        "SendGrid": "SG." + some(22, url_safe) + "." + some(43, url_safe),
        "Mailgun": "key-" + some(32, HEX),
        "Mailchimp": some(32, HEX) + "-us14",
        "Telegram": some(10, string.digits) + ":AA" + some(33, url_safe),
        "JWT": "eyJ" + some(33) + ".eyJ" + some(70, url_safe) + "." + some(43, url_safe),
        "age": "AGE-SECRET-" + "KEY-1" + some(58, UPPER),
    }
