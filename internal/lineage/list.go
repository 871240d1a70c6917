package lineage

// Page is a part of a list.
type Page struct{ Limit, Offset int }

// List is a page whose items have yet to be read, since together they may not fit in memory.
type List[T any] struct {
	// Total counts the items of all pages.
	Total int
	// Items may be read in later transactions. One that has gone by then is NotFound.
	Items []func(*Reader) (T, error)
}

func listOf[Key, T any](keys []Key, total int, read func(*Reader, Key) (T, error)) List[T] {
	list := List[T]{Total: total}
	for _, key := range keys {
		list.Items = append(list.Items, func(r *Reader) (T, error) { return read(r, key) })
	}
	return list
}
