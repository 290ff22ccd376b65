//go:build !amd64

package secret

// skipBlocks leaves all to the search by words.
func skipBlocks([]byte, []opening) int { return 0 }
