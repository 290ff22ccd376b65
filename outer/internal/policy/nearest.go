package policy

import "strings"

// Nearest returns the valid word that word is most likely a typo of, or ""
// when none is near. Of equally near words the first wins.
func Nearest(word string, valid []string) string {
	word = fold(word)
	nearest, least := "", len(word)/4+2 // one typo, and one more for every four letters
	for _, candidate := range valid {
		folded := fold(candidate)
		if len(word)-len(folded) >= least {
			continue
		}
		if d := distance(word, folded); d < least && d < len(folded) {
			nearest, least = candidate, d
		}
	}
	return nearest
}

// fold makes allowHost, allow_host and --allow-host the same word.
func fold(word string) string {
	return strings.Map(func(r rune) rune {
		if r == '-' || r == '_' || r == ' ' {
			return -1
		}
		return r
	}, strings.ToLower(word))
}

// distance counts the insertions, deletions, replacements and swaps of
// neighbours that turn a into b.
func distance(a, b string) int {
	older, above, row := make([]int, len(b)+1), make([]int, len(b)+1), make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		older, above, row = above, row, older
		row[0] = i + 1
		for j := range len(b) {
			replace := above[j]
			if a[i] != b[j] {
				replace++
			}
			row[j+1] = min(replace, above[j+1]+1, row[j]+1)
			if i > 0 && j > 0 && a[i] == b[j-1] && a[i-1] == b[j] {
				row[j+1] = min(row[j+1], older[j-1]+1)
			}
		}
	}
	return row[len(b)]
}
