"""What the dashboard and the browser page both show, as styled phrases that know no widget and no width."""
