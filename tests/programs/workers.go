// Goroutines that are preempted by signals, a collector, a fault and a child process.
package main

import (
	"crypto/sha256"
	"fmt"
	"os/exec"
	"runtime"
	"sort"
)

func digest(seed int, results chan<- string) {
	numbers := make([]int, 200000)
	for i := range numbers {
		numbers[i] = (i*7919 + seed) % 100003
	}
	sort.Ints(numbers)
	runtime.GC()
	results <- fmt.Sprintf("%x", sha256.Sum256([]byte(fmt.Sprint(numbers))))
}

func fault() {
	defer func() { fmt.Println(recover()) }()
	var missing *int
	fmt.Println(*missing)
}

func main() {
	go func() {
		for {
		}
	}()
	results := make(chan string)
	var digests []string
	for seed := 0; seed < 8; seed++ {
		go digest(seed, results)
	}
	for len(digests) < 8 {
		digests = append(digests, <-results)
	}
	sort.Strings(digests)
	fmt.Println(digests)
	fault()
	fmt.Println(exec.Command("sh", "-c", "exit 3").Run())
}
