package a

// F adds.
func F(a int) int {
	b := a
	return b + 2
}
