"""The one model of what stops a kubelet. `model.stops` is the way in."""
