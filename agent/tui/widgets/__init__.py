"""Each widget owns its keys, its look and its state, and none of them calls the engine."""
