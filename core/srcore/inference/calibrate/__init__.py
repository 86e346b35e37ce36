"""What the camera did: blur and noise, from the evidence."""
