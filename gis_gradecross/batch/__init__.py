"""Running the stages over many tiles: planning, spilling, workers and resuming."""
