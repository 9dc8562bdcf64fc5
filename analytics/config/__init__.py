"""The config file, and the settings that all analyses share."""
