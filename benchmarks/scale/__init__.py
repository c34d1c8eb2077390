"""What each feature costs through each interface, on small and large inputs."""
