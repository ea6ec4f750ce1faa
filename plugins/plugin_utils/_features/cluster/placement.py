"""Placement, as this domain imports it."""

from ..._cluster.placement import Taint as Taint
