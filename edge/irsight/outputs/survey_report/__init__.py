"""The `run --report` output: one offline page of a survey's targets, path and coverage."""

from irsight.outputs.survey_report.writer import SurveyReportWriter

__all__ = ["SurveyReportWriter"]
