package main

// Returns when all are done, or at the first error. The end of the command then stops the rest.
func concurrently(count int, work func(index int) error) error {
	results := make(chan error, count)
	for index := range count {
		go func() { results <- work(index) }()
	}
	for range count {
		if err := <-results; err != nil {
			return err
		}
	}
	return nil
}

func together(works ...func() error) error {
	return concurrently(len(works), func(index int) error { return works[index]() })
}

// The same, with no more than `limit` at a time.
func fewAtOnce(limit, count int, work func(index int) error) error {
	return concurrently(limit, func(first int) (err error) {
		for index := first; index < count && err == nil; index += limit {
			err = work(index)
		}
		return err
	})
}
