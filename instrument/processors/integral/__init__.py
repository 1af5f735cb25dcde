"""Integral images straight from readings, and the box filters and Haar features that follow from them."""

from .haar import HAAR_KINDS, haar_map
from .image import IntegralImage
from .processor import BoxFilter, IntegralImages, integral_image

__all__ = ["HAAR_KINDS", "BoxFilter", "IntegralImage", "IntegralImages", "haar_map", "integral_image"]
