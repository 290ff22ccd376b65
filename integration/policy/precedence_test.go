//go:build linux

package policy_test

import (
	"slices"
	"testing"
)

func TestMostSpecificPathWinsInAnyOrder(t *testing.T) {
	w := world(t, "mkdir -p a/b/c/d tie both; touch a/f a/b/f a/b/c/f a/b/c/d/f tie/f both/f")
	rules := flags("--read=a --write=a/b --hide=a/b/c --write=a/b/c/d --write=tie --read=tie --read=both --hide=both --write=both")
	for range 2 {
		expect(w, `
			write a/f EROFS
			write a/b/f ok
			read a/b/c/f ENOENT
			write a/b/c/f EROFS
			list a/b/c EACCES
			write a/b/c/d/f ok
			write tie/f EROFS
			read both/f EACCES`, rules...)
		slices.Reverse(rules)
	}
}

func TestHiddenIsAnErrorAndNeverEmpty(t *testing.T) {
	w := world(t, "mkdir dir; echo secret | tee file >dir/file; ln -s file link")
	expect(w, `
		read file EACCES
		read link EACCES
		write file EACCES
		chmod file EROFS
		remove file EBUSY
		list dir EACCES
		write dir/new EACCES
		chmod dir EROFS`, flags("--hide file --hide dir/")...)
	same(w, w.Host("cat file dir/*"), "secret\nsecret\n")
}

func TestCredentialStores(t *testing.T) {
	w := world(t, `cd; mkdir -p .ssh .aws .config/gh; touch .ssh/key .aws/credentials .config/gh/hosts.yml .netrc notes
		printf 'registry=https://npm.example/\n//npm.example/:_authToken=hunter2\n' >.npmrc`)
	const stores = "read ~/.ssh/key EACCES\nread ~/.aws/credentials EACCES\nlist ~/.config/gh EACCES\nread ~/.netrc EACCES\nlist ~/.cache/airlock EACCES\nread ~/notes ok"
	expect(w, stores)
	expect(w, stores+"\nwrite ~/.npmrc EACCES\nrename ~/.config ~/old EBUSY", "--write", "~")
	w.Sh("cat ~/.npmrc; ! grep -q hunter2 ~/.npmrc").OK().Shows("registry=https://npm.example/")
	w.Sh("cat ~/.npmrc ~/.ssh/key", flags("--read ~/.npmrc --read ~/.ssh")...).OK().Shows("hunter2")
	refusal(w, flags("--read ~/.cache/airlock"), "policy-invalid", "own state")
}

func TestRulesHoldThroughAliases(t *testing.T) {
	w := world(t, "mkdir .git ~/.ssh sub; touch sub/.env free ~/.ssh/key; echo _authToken=hunter2 >~/.npmrc")
	aliases := []string{"--mount", ".:/w:rw", "--mount", "~:/h", "--mount", w.Root + ":/all"}
	for _, hide := range []string{"sub/.env", "/w/sub/.env", "**/.env", "/all/work/**/.env"} {
		expect(w, `
			read sub/.env EACCES
			read /w/sub/.env EACCES
			read /all/work/sub/.env EACCES
			rename /w/sub /w/old EBUSY
			write /w/.git/config EROFS
			read /h/.ssh/key EACCES
			read /all/home/.ssh/key EACCES
			list /h/.cache/airlock EACCES
			write /all/work/free EROFS
			write /w/free ok`, append(aliases, "--hide", hide)...)
	}
	w.Sh("grep -c hunter2 /h/.npmrc; cat /w/sub/.env", aliases...).OK().Prints("0\n")
}
