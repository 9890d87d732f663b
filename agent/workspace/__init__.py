"""The repository on disk: paths, writes, processes, snapshots, the sandbox and secrets."""
