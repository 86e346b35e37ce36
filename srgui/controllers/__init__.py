"""Each controller ties some views to the session and to a lane of the worker."""
