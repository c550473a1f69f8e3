"""The run folder, and the one resumable loop over items."""
