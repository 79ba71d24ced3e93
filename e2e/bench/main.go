// Command bench times the product through real processes. Each subject has a file that adds its
// scenarios in init. Times do not travel between machines, so each stands beside a floor or a peer.
package main

import (
	"flag"
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"

	"agent-intercom/e2e/rig"
)

var (
	scenarios = map[string]func(*bench){}
	peers     = map[string]string{}

	list  = flag.Bool("list", false, "print the scenarios' names")
	quick = flag.Bool("quick", false, "take a tenth of the samples")
)

// scenario adds a scenario, named subject/what. It gets a world of its own.
func scenario(name string, run func(*bench)) { scenarios[name] = run }

func main() {
	flag.Func("peer", "`NAME=PROGRAM`: also time a peer, in the scenarios that know it; give an absolute path", func(value string) error {
		name, program, _ := strings.Cut(value, "=")
		peers[name] = program
		_, err := os.Stat(program)
		return err
	})
	flag.Parse()
	names, err := selected(flag.Args())
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(2)
	}
	if *list {
		fmt.Println(strings.Join(names, "\n"))
		return
	}
	rig.Run(func(t rig.T) {
		fmt.Printf(rowFormat, "", "median", "90th", "samples", "")
		failed := slices.DeleteFunc(names, func(name string) bool {
			fmt.Println(name)
			return rig.Scope(func(t rig.T) { scenarios[name](&bench{World: rig.New(t), T: t}) })
		})
		if len(failed) > 0 {
			t.Fatalf("failed: %s", strings.Join(failed, ", "))
		}
	})
}

func selected(patterns []string) ([]string, error) {
	pattern, err := regexp.Compile(strings.Join(patterns, "|"))
	if err != nil {
		return nil, err
	}
	names := slices.DeleteFunc(slices.Sorted(maps.Keys(scenarios)), func(name string) bool { return !pattern.MatchString(name) })
	if len(names) == 0 {
		return nil, fmt.Errorf("no scenario matches %q; -list names them", pattern)
	}
	return names, nil
}
