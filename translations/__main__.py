"""python -m translations [CATALOGUE ...] updates the catalogues, and lists what is left to do."""

import sys

from translations import catalogues

catalogues.update(sys.argv[1:])
sys.exit("\n".join(catalogues.faults(sys.argv[1:])) or 0)
