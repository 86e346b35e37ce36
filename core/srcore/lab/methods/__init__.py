"""The samplers and learners that only the experiments use."""
