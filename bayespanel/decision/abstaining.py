"""What the classifiers that may give no answer share."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np


class MayReject(ABC):
    @abstractmethod
    def certainty(self, X: Any) -> np.ndarray: ...

    def reject(self, X: Any) -> np.ndarray:
        """Who is indeterminate.

        Parameters
        ----------
        X : DataFrame or array of shape (subjects, columns)
            The subjects' values, in their own units.

        Returns
        -------
        array of shape (subjects,)
            Booleans.
        """
        return self.certainty(X) <= 0
