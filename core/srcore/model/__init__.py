"""What is assumed: motion, blur, sensor noise, priors and the imaging operator."""
