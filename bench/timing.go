package bench

import (
	"slices"
	"time"
)

// Timing is the measured time of one call, in seconds.
type Timing struct {
	// Median and Best are taken over rounds, each the mean of one or more calls.
	Median float64 `json:"median_seconds"`
	Best   float64 `json:"best_seconds"`
	// Spread is the distance between the quartiles of the rounds, as a fraction of the median.
	Spread float64 `json:"spread"`
	Rounds int     `json:"rounds"`
}

const (
	// minRound keeps the cost and the grain of the clock out of the result.
	minRound  = time.Millisecond
	minRounds = 5
)

// Measure times call for about the given time, after warming it up.
func Measure(call func() error, budget time.Duration) (Timing, error) {
	calls, err := warmUp(call)
	var seconds []float64
	for spent := time.Duration(0); err == nil && (spent < budget || len(seconds) < minRounds); {
		var took time.Duration
		took, err = round(call, calls)
		spent, seconds = spent+took, append(seconds, took.Seconds()/float64(calls))
	}
	if err != nil {
		return Timing{}, err
	}
	return summarize(seconds), nil
}

// warmUp returns how many calls make a round. The first call does not count,
// since it faults in the pages.
func warmUp(call func() error) (int, error) {
	if err := call(); err != nil {
		return 0, err
	}
	for calls := 1; ; calls *= 2 {
		if took, err := round(call, calls); err != nil || took >= minRound {
			return calls, err
		}
	}
}

func round(call func() error, calls int) (time.Duration, error) {
	start := time.Now()
	for range calls {
		if err := call(); err != nil {
			return 0, err
		}
	}
	return time.Since(start), nil
}

func summarize(seconds []float64) Timing {
	slices.Sort(seconds)
	n := len(seconds)
	median := (seconds[(n-1)/2] + seconds[n/2]) / 2
	return Timing{Median: median, Best: seconds[0], Spread: (seconds[n-1-n/4] - seconds[n/4]) / median, Rounds: n}
}
