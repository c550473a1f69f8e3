"""FHIR R4 resources as flat tables."""
