"""Finding tracks and crossings: features, classifiers and their training."""
