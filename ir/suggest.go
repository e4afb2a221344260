package ir

// DidYouMean returns "; did you mean 'x'?" for the candidate nearest to word,
// or "" if none is near enough to be a likely misspelling.
func DidYouMean(word string, candidates []string) string {
	best, bestDistance := "", min(3, len(word)/3+1)+1
	for _, candidate := range candidates {
		if gap := len(candidate) - len(word); gap > bestDistance || -gap > bestDistance {
			continue
		}
		if d := editDistance(word, candidate); d < bestDistance || d == bestDistance && candidate < best {
			best, bestDistance = candidate, d
		}
	}
	if best == "" || best == word {
		return ""
	}
	return "; did you mean '" + best + "'?"
}

// editDistance counts the insertions, deletions and substitutions between a and b.
func editDistance(a, b string) int {
	row := make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		diagonal := row[0]
		row[0] = i + 1
		for j := range len(b) {
			substitute := diagonal
			if a[i] != b[j] {
				substitute++
			}
			diagonal = row[j+1]
			row[j+1] = min(substitute, row[j]+1, row[j+1]+1)
		}
	}
	return row[len(b)]
}
