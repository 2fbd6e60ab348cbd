- id: init/crash
  traits: [calls-out]
  definition: An init container ran and exited with an error of its own. Memory kills and failures to start keep their own causes.
  summary:
    - The init container <container> exits with code <exit_code>, so the main containers never start.
    - The init container <container> fails, so the main containers never start.
    - An init container fails, so the main containers never start.
  fix:
    - when: now
      tag: silent
      text: It ends before it writes anything, or it logs to a file. Run its image by hand with the same command and variables.
    - when: now
      unless: [explained, silent]
      text: Read the whole of the run that failed.
      command:
        - kubectl -n <namespace> logs <pod> -c <restarted> --previous
        - kubectl -n <namespace> logs <pod> -c <container>
        - kubectl -n <namespace> logs <pod> --all-containers --ignore-errors
    - when: lasting
      unless: explained
      text: Make the step safe to repeat, and let it retry a dependency that is late. Run one-off migrations as a Job.

- id: init/waiting
  traits: [calls-out, wait]
  definition: An init container is running and does not finish. An Init status alone does not prove that it has started.
  summary:
    - The init container <container> is running and has not finished.
    - An init container is running and has not finished.
  fix:
    - when: now
      tag: working
      text: Nothing has failed. To start sooner, keep what it fetches on a volume that outlives the pod.
      command: kubectl -n <namespace> logs <pod> -c <container> --follow --tail=5
    - when: now
      tag: silent
      text: See what it runs, to learn what it waits for.
      command: kubectl -n <namespace> get pod <pod> -o 'jsonpath={.spec.initContainers[*].command}'
    - when: now
      unless: [explained, working, silent]
      text: Its log should say what it waits for. Check that dependency, its DNS name and any NetworkPolicy on the way.
      command: kubectl -n <namespace> logs <pod> -c <container> --tail=50
    - when: lasting
      unless: working
      text: Give the wait a deadline. An init container that is meant to keep running needs restartPolicy Always, and so does a mesh proxy that it depends on.
