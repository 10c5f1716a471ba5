"""Fitted classifiers as plain arrays. scikit-learn fits them; running them needs only NumPy."""

from dataclasses import dataclass

import numpy as np

from gis_gradecross.core.types import Array


@dataclass(frozen=True)
class Network:
    """A perceptron with two rectified hidden layers, over standardised features."""

    mean: Array
    scale: Array
    weights_1: Array
    bias_1: Array
    weights_2: Array
    bias_2: Array
    weights_3: Array
    bias_3: Array

    def __call__(self, features: Array) -> Array:
        """The log-odds of each feature vector, which lie along the last axis.

        A network of several classes gives their logits, on that axis.
        """
        hidden: Array = features.reshape(-1, len(self.mean)).astype(np.float32, copy=False)
        scaled = self.weights_1 / self.scale[:, None]
        first = scaled, self.bias_1 - self.mean @ scaled
        for weights, bias in first, (self.weights_2, self.bias_2):
            hidden = hidden @ weights
            hidden += bias
            np.maximum(hidden, 0, out=hidden)
        classes = self.bias_3.shape if self.bias_3.size > 1 else ()
        return (hidden @ self.weights_3 + self.bias_3).reshape(features.shape[:-1] + classes)


@dataclass(frozen=True)
class SupportVectors:
    """A support vector machine with a Gaussian kernel, over standardised features."""

    mean: Array
    scale: Array
    vectors: Array
    coefficients: Array
    intercept: Array
    gamma: Array

    def __call__(self, features: Array) -> Array:
        """The decision value of each row; positive for the class that was sought."""
        rows = (features.astype(np.float32) - self.mean) / self.scale
        exponent = rows @ (2 * self.gamma * self.vectors.T)
        exponent -= self.gamma * (rows**2).sum(axis=1, keepdims=True)
        exponent -= self.gamma * (self.vectors**2).sum(axis=1)
        # Denormal results are slow, and add nothing.
        kernel = np.exp(np.maximum(exponent, -30, out=exponent), out=exponent)
        return kernel @ self.coefficients + self.intercept
