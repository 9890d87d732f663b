"""Evidence of which files a command wrote, as against those that someone else saved meanwhile.

`watch.py` is the agent's side. The other modules make up the watcher, a small process that starts with every
watched command. They import little, because the command waits for them.
"""
