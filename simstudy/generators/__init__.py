"""Where a study's samples come from: noise with known effects, or real data."""
