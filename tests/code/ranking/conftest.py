import pytest

from agent.code.ranking.index import Index
from agent.code.ranking.suspects import Evidence
from agent.core.outcome import join_parts
from agent.core.policy import Policy
from agent.engine.workflows.related import find_related
from tests import shop_project


@pytest.fixture
def shop(repo):
    shop_project.write(repo)
    return repo


@pytest.fixture
def opening(context):
    """The text that would go with a task."""

    def find(task, failures=(), failing=(), passing=(), **settings):
        index = Index(context.paths, task, failures)
        evidence = Evidence(task, failures, failing, passing)
        return join_parts(find_related(index, evidence, Policy(**settings)).parts)

    return find
