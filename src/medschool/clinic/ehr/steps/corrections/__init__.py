"""From a worded correction to an edit of one step's clause."""
