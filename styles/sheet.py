"""A stylesheet that is parsed once for each theme."""

from textual.css.stylesheet import Stylesheet


class Sheet(Stylesheet):
    """Textual's own parses every source again whenever a page is first shown."""

    def set_variables(self, variables: dict[str, str]) -> None:
        if variables != self._variables:  # setting them empties the cache of parsed sources
            super().set_variables(variables)

    def reparse(self) -> None:
        self.parse()
