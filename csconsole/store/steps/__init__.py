"""What a job's steps store: results, actions, files, memory and claims."""
