"""What is computed: alignment, evidence, reconstruction and sampling."""
