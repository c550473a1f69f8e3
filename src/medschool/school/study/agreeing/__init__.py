"""`study agreement`: how far raters agree, in any file of ratings."""
