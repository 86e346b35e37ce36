"""The picture and its error bars, given the model."""
