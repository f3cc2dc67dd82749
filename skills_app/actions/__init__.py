"""Every change of state. An action checks permission, makes its change and writes the audit entry."""
