"""Where plugins come from: releases, the operator's choice, the cache, and delivery to a node."""
