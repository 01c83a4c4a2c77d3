//! Terminal, HTML, CSV and JSON views of results.
