"""The parts of `srcore.simulate`'s imaginary camera. They share no code with the model that inverts them."""
