package outer

// landlockTruncate is the first version of Landlock that governs truncation.
const landlockTruncate = 3

// landlockWarnings says what a sandbox cannot stop under this version of Landlock.
func landlockWarnings(abi int) []string {
	switch {
	case abi == 0:
		return []string{"Landlock is unavailable, so a command can write to a FIFO on the host, or reopen its standard input to write or truncate it"}
	case abi < landlockTruncate:
		return []string{"this kernel's Landlock does not govern truncation (Linux 6.2 does), so a command can truncate a file that is its standard input; pipe the file in instead"}
	default:
		return nil
	}
}
