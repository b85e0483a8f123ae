"""What every layer needs: errors, the config, schemas, durable files."""
