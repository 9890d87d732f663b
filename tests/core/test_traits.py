from agent.core.traits import Traits


def test_a_title_names_the_switches_that_are_on():
    arguments = {"command": "npm start", "background": True, "network": False}
    assert Traits("execute", "command").title("run", arguments) == "run npm start (background)"
