"""Files to pixels: images, video frames and face crops."""
