"""Fetch what the nights need, before several of them start at once."""

from agents import install
from real import programs
from real.projects import PROJECTS
from real.recipes import SAMPLES

install.install()
programs.fetch()
for project in (*PROJECTS.values(), *SAMPLES.values()):
    project.files()
