"""Warnings about conditions that would otherwise repeat on every frame."""

import logging


class WarningLog:
    """Logs each message template once."""

    def __init__(self, logger: logging.Logger) -> None:
        self._logger = logger
        self._logged_templates: set[str] = set()

    def warn_once(self, template: str, *arguments: object) -> None:
        """Log `template % arguments`, unless `template` has been logged before."""
        if template not in self._logged_templates:
            self._logged_templates.add(template)
            self._logger.warning(template, *arguments)
