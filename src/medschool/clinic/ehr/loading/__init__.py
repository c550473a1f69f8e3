"""`ehr load`: files of tables or FHIR resources become one database."""
