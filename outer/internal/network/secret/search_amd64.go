package secret

// skipBlocks returns how many bytes, in whole blocks at the start of data, have none of the openings.
// There must be at least one opening.
//
//go:noescape
func skipBlocks(data []byte, openings []opening) int
